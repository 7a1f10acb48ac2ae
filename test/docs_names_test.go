package test

import (
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestDocsLinkToWhatExists(t *testing.T) {
	t.Parallel()
	pages := docPages(t)
	anchors := map[string][]string{}
	for _, page := range pages {
		anchors[page.path] = page.anchors()
	}
	link := regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page.prose, -1) {
			file, anchor := match[1], match[2]
			if strings.HasPrefix(file, "https://") {
				continue
			}
			target := page.path
			if file != "" {
				target = path.Join(path.Dir(page.path), file)
			}
			if _, err := os.Stat("../" + target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page.path, target)
			} else if anchor != "" && !slices.Contains(anchors[target], anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", page.path, anchor, target)
			}
		}
		if strings.HasPrefix(page.path, "docs/") && !strings.Contains(pages[0].prose, "]("+page.path+")") {
			t.Errorf("%s does not link to %s", pages[0].path, page.path)
		}
	}
}

// commandHelp is what the --help of one command says.
type commandHelp struct {
	flags       []string
	subcommands []string
	examples    string
}

// helpTree has the help of every command, by its name, such as "coracle user add".
type helpTree map[string]commandHelp

// readHelp reads the help of a command and of those below it.
func (tree helpTree) readHelp(t *testing.T, name string, connectionFlags []string) {
	t.Helper()
	text := coracleHelp(t, append(strings.Fields(name)[1:], "--help")...)
	help := commandHelp{flags: flagsInHelp(text)}
	if strings.Contains(text, "coracle help connection") {
		equal(t, "whether the help of "+name+" lists a rare connection flag", slices.Contains(help.flags, "--token"), false)
		help.flags = append(help.flags, connectionFlags...)
	}
	_, usage, _ := strings.Cut(text, "Usage:\n")
	sections := strings.Split(usage, "\n\n")[1:]
	for _, section := range sections {
		title, body, _ := strings.Cut(section, "\n")
		switch {
		case title == "Examples:":
			help.examples = body
		case !strings.Contains(title, "help topics"):
			for _, match := range regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) `).FindAllStringSubmatch(body, -1) {
				help.subcommands = append(help.subcommands, match[1])
			}
		}
	}
	tree[name] = help
	for _, subcommand := range help.subcommands {
		if subcommand != "help" && subcommand != "completion" {
			tree.readHelp(t, name+" "+subcommand, connectionFlags)
		}
	}
}

func coracleHelp(t *testing.T, args ...string) string {
	t.Helper()
	return string(must(exec.CommandContext(t.Context(), must(shared.binary())(t), args...).Output())(t))
}

func flagsInHelp(text string) []string {
	var flags []string
	for _, match := range regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`).FindAllStringSubmatch(text, -1) {
		flags = append(flags, match[1:]...)
	}
	return slices.DeleteFunc(flags, func(flag string) bool { return flag == "" })
}

// unknownWords returns the subcommands and flags that a script gives to coracle, and that coracle does not have.
func (tree helpTree) unknownWords(script string) []string {
	var unknown []string
	var name string // of the coracle command that the next word belongs to, if any
	startsCommand := true
	for _, word := range shellWords(script) {
		help := tree[name]
		flag, _, _ := strings.Cut(strings.Trim(word, "[]…"), "=")
		isOperator := word == "--" || (len(word) == 1 && strings.ContainsAny(word, "|&;()<>"))
		switch {
		case isOperator:
			name = ""
		case startsCommand && word == "coracle":
			name = word
		case name == "":
		case slices.Contains(help.subcommands, word):
			name += " " + word
		case len(flag) > 1 && flag[0] == '-':
			if !slices.Contains(help.flags, flag) {
				unknown = append(unknown, name+" "+flag)
			}
		case len(help.subcommands) > 0 && help.examples == "":
			// A command that only groups others has no examples, and takes no arguments.
			unknown = append(unknown, name+" "+word)
		}
		startsCommand = isOperator
	}
	return unknown
}

// TestDocsNameRealCommandsAndFlags also covers the commands that TestDocsCommandsWork cannot run.
func TestDocsNameRealCommandsAndFlags(t *testing.T) {
	t.Parallel()
	tree := helpTree{}
	tree.readHelp(t, "coracle", flagsInHelp(coracleHelp(t, "help", "connection")))
	mistakes := tree.unknownWords("coracle user ad; coracle get boats --were x | coracle run --trace=t -- ls --all")
	equal(t, "the mistakes found in a sample", strings.Join(mistakes, ", "), "coracle user ad, coracle get --were")

	// The docs also name these flags of kubectl, kube-apiserver, its controller manager and envtest's stand-in for it.
	knownFlags := []string{
		"--raw", "--allow-privileged", "--etcd-servers-overrides", "--use-service-account-credentials",
		"--v", "--logging-format",
	}
	scripts := map[string][]string{}
	for name, help := range tree {
		knownFlags = append(knownFlags, help.flags...)
		scripts["the help of "+name] = strings.Split(help.examples, "\n")
	}
	var manual strings.Builder
	for _, page := range docPages(t) {
		scripts[page.path] = page.spans()
		manual.WriteString(page.prose)
		for _, block := range page.blocks {
			manual.WriteString(block.text)
			for _, command := range block.commands() {
				scripts[page.path] = append(scripts[page.path], command.script)
			}
		}
	}
	loneFlag := regexp.MustCompile(`^(--[a-z][a-z-]*)($|[ =])`)
	for _, source := range slices.Sorted(maps.Keys(scripts)) {
		for _, script := range scripts[source] {
			for _, unknown := range tree.unknownWords(script) {
				t.Errorf("%s has %q, which does not exist", source, unknown)
			}
			if match := loneFlag.FindStringSubmatch(script); match != nil && !slices.Contains(knownFlags, match[1]) {
				t.Errorf("%s has the flag %s, which no command takes", source, match[1])
			}
		}
	}
	for name := range tree {
		if !strings.Contains(manual.String(), name) {
			t.Errorf("no page has the command %q", name)
		}
	}
}
