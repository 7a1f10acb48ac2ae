package test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// docPage is a Markdown file of the repository.
type docPage struct {
	// path is relative to the root of the repository.
	path string
	// prose is the text outside the fenced blocks.
	prose  string
	blocks []docBlock
}

// docBlock is a fenced block of code.
type docBlock struct {
	language string
	// firstLine is the line of the file at which text begins.
	firstLine int
	text      string
}

// docCommand is one command of a block in the language sh or console.
type docCommand struct {
	line int
	// script is the command without its comment.
	script  string
	comment string
	// output is what a console block shows below the command.
	output []string
}

// docPages reads the README, the pages of docs/, and the READMEs of the tests and the examples.
func docPages(t *testing.T) []docPage {
	t.Helper()
	paths := []string{"README.md"}
	for _, folder := range []string{"docs", "examples", "test"} {
		check(t, fs.WalkDir(os.DirFS(".."), folder, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Base(path) == "node_modules" {
				return fs.SkipDir
			}
			if filepath.Ext(path) == ".md" {
				paths = append(paths, path)
			}
			return err
		}))
	}
	var pages []docPage
	for _, path := range paths {
		pages = append(pages, parseDocPage(path, string(must(os.ReadFile("../"+path))(t))))
	}
	return pages
}

func parseDocPage(path, text string) docPage {
	page := docPage{path: path}
	var open *docBlock
	for i, line := range slices.Collect(strings.Lines(text)) {
		language, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence && open == nil:
			open = &docBlock{language: language, firstLine: i + 2}
		case isFence:
			page.blocks = append(page.blocks, *open)
			open = nil
		case open != nil:
			open.text += line
		default:
			page.prose += line
		}
	}
	return page
}

// spans returns the page's inline code.
func (p docPage) spans() []string {
	var spans []string
	for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(p.prose, -1) {
		spans = append(spans, strings.ReplaceAll(match[1], `\|`, "|"))
	}
	return spans
}

// anchors returns the anchors that GitHub gives to the page's headings.
func (p docPage) anchors() []string {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	var anchors []string
	for _, match := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(p.prose, -1) {
		anchor := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(anchor, " ", "-"))
	}
	return anchors
}

// commands splits a shell block into commands. It follows backslashes, quotes and here-documents across lines.
func (b docBlock) commands() []docCommand {
	if b.language != "sh" && b.language != "console" {
		return nil
	}
	var commands []docCommand
	lines := strings.Split(strings.TrimSuffix(b.text, "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		text, hasPrompt := strings.CutPrefix(lines[i], "$ ")
		if b.language == "console" && !hasPrompt && len(commands) > 0 {
			last := &commands[len(commands)-1]
			last.output = append(last.output, text)
			continue
		}
		command := docCommand{line: b.firstLine + i}
		for !isWholeCommand(text) && i+1 < len(lines) {
			i++
			text += "\n" + lines[i]
		}
		command.script = strings.TrimSpace(text)
		if words := shellWords(text); len(words) > 0 && strings.HasPrefix(words[len(words)-1], "#") {
			command.comment = words[len(words)-1]
			command.script = strings.TrimSpace(strings.TrimSuffix(text, command.comment))
		}
		if command.script != "" {
			commands = append(commands, command)
		}
	}
	return commands
}

func isWholeCommand(text string) bool {
	if hereDocument := regexp.MustCompile(`<<'?(\w+)`).FindStringSubmatch(text); hereDocument != nil {
		return strings.HasSuffix(text, "\n"+hereDocument[1])
	}
	words := shellWords(text)
	return !strings.HasSuffix(text, `\`) && !slices.Contains(words, "'") && !slices.Contains(words, `"`)
}

// shellWords splits a command into comments, words with their quotes, and operators. An unclosed quote is a word.
func shellWords(script string) []string {
	const comment, word, operator = `#.*`, `(?:[^\s'"\\|&;()<>]|'[^']*'|"(?:[^"\\]|\\.)*")+`, `[|&;()<>'"]`
	return regexp.MustCompile(comment+"|"+word+"|"+operator).FindAllString(script, -1)
}
