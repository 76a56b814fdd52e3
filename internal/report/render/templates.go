// Package render turns templates into Markdown, and that Markdown into HTML and terminal
// text. Every value that a template prints is escaped, so a user's text stays text.
package render

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"text/template"
	"text/template/parse"

	"example.org/tunereg/internal/printable"
)

// Markup is text that a template prints as it is. It must never hold a user's text unescaped.
type Markup string

// Templates is a set of named templates in one markup language.
type Templates struct{ set *template.Template }

// ParseMarkdown parses the files that match a pattern. They may call the functions of
// format.go and the template "figure". It panics on an error, as the files are embedded.
func ParseMarkdown(files fs.FS, pattern string, functions template.FuncMap) Templates {
	return parseTemplates(files, pattern, functions, escapeMarkdown)
}

// ParseLaTeX is ParseMarkdown for LaTeX.
func ParseLaTeX(files fs.FS, pattern string, functions template.FuncMap) Templates {
	return parseTemplates(files, pattern, functions, latexEscaper.Replace)
}

const escapeFunction = "escape"

func parseTemplates(files fs.FS, pattern string, functions template.FuncMap, escape func(string) string) Templates {
	escapeValue := func(value any) string {
		if markup, trusted := value.(Markup); trusted {
			return string(markup)
		}
		return escape(printable.Escape(fmt.Sprint(value)))
	}
	set := template.New("").Funcs(formatFunctions).Funcs(functions).Funcs(template.FuncMap{escapeFunction: escapeValue})
	template.Must(template.Must(set.Parse(figureTemplate)).ParseFS(files, pattern))
	for _, t := range set.Templates() {
		if t.Tree != nil {
			escapeActions(t.Root)
		}
	}
	return Templates{set: set}
}

// escapeActions ends each pipeline that prints with the escape function, as html/template does.
func escapeActions(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		var branch parse.BranchNode
		switch n := node.(type) {
		case *parse.ActionNode:
			if len(n.Pipe.Decl) == 0 {
				call := &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier(escapeFunction)}}
				n.Pipe.Cmds = append(n.Pipe.Cmds, call)
			}
		case *parse.IfNode:
			branch = n.BranchNode
		case *parse.RangeNode:
			branch = n.BranchNode
		case *parse.WithNode:
			branch = n.BranchNode
		}
		escapeActions(branch.List)
		escapeActions(branch.ElseList)
	}
}

var blankLines = regexp.MustCompile(`\n{3,}`)

// Execute renders one template. Consecutive blank lines become one, so that templates
// can space their actions freely.
func (t Templates) Execute(name string, data any) (string, error) {
	var out strings.Builder
	if err := t.set.ExecuteTemplate(&out, name, data); err != nil {
		return "", err
	}
	return blankLines.ReplaceAllString(strings.TrimSpace(out.String()), "\n\n") + "\n", nil
}

var (
	// inlineSyntax matches what Markdown, or GitHub's links and formulas, would interpret.
	inlineSyntax = regexp.MustCompile("[\\\\`*_\\[\\]>|&~$#@]|://|www\\.")
	// blockSyntax matches a start that would make a line a list item, a rule or a heading's underline.
	blockSyntax = regexp.MustCompile(`^ *(\d+)([.)](?: |$))|^ *([-+=])([-= ]|$)`)
)

func escapeMarkdown(text string) string {
	text = inlineSyntax.ReplaceAllStringFunc(text, func(match string) string {
		last := len(match) - 1
		return match[:last] + `\` + match[last:]
	})
	text = blockSyntax.ReplaceAllString(text, `$1\$2$3$4`)
	return strings.ReplaceAll(text, "<", "&lt;") // not every dialect accepts a backslash here
}

// latexEscaper also replaces the report's own symbols, which pdfLaTeX lacks.
var latexEscaper = strings.NewReplacer(
	`\`, `\textbackslash{}`, "~", `\textasciitilde{}`, "^", `\textasciicircum{}`,
	"{", `\{`, "}", `\}`, "$", `\$`, "&", `\&`, "#", `\#`, "_", `\_`, "%", `\%`,
	"<", `\textless{}`, ">", `\textgreater{}`, "|", `\textbar{}`, "[", "{[}", "*", "{*}",
	"λ", `$\lambda$`, "▲", `$\uparrow$`, "▼", `$\downarrow$`, "†", `\dag{}`, "–", "--",
)
