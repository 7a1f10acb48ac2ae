package shakepage

import (
	"golang.org/x/net/html"

	"github.com/coracle/coracle/internal/printable"
)

// The page is built as a tree, whose text the renderer escapes. html/template would do that too, but its
// reflection makes the linker keep every exported method of the program.

// element leaves out the children that are nil.
func element(tag, class string, children ...*html.Node) *html.Node {
	made := &html.Node{Type: html.ElementNode, Data: tag}
	if class != "" {
		with(made, "class", class)
	}
	for _, child := range children {
		if child != nil {
			made.AppendChild(child)
		}
	}
	return made
}

func with(node *html.Node, name, value string) *html.Node {
	node.Attr = append(node.Attr, html.Attribute{Key: name, Val: value})
	return node
}

// text shows the characters that do not print as escapes.
func text(content string) *html.Node {
	return &html.Node{Type: html.TextNode, Data: printable.Lines(content)}
}

func labelled(tag, class, content string) *html.Node { return element(tag, class, text(content)) }

func table(class string, headings []string, rows []*html.Node) *html.Node {
	head := element("tr", "")
	for _, heading := range headings {
		head.AppendChild(with(labelled("th", "", heading), "scope", "col"))
	}
	return element("div", "scroller card", element("table", class, element("thead", "", head), element("tbody", "", rows...)))
}

// folded returns a section that opens on demand.
func folded(title string, content ...*html.Node) *html.Node {
	return element("details", "card", labelled("summary", "line", title), element("div", "inset stack", content...))
}
