package render

import (
	_ "embed" // for the page's template and style sheet
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/text"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed style.css
	stylesheet string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Parse(pageSource))
})

func parseDocument(source []byte) ast.Node {
	return parser.New(parser.WithAutoHeadingID(), parser.WithExtensions(extension.NewTableParser())).Parse(source)
}

// HTML converts Markdown into one page that needs no script and no other file. Each heading
// is an anchor, and each image of one of the figures becomes inline SVG. A link to
// the Markdown of one of the named pages leads to its HTML.
func HTML(markdown string, figures []Figure, pages []string) (string, error) {
	source := []byte(markdown)
	document := parseDocument(source)
	redirectLinks(document, source, pages)
	var body strings.Builder
	err := html.New(
		html.WithExtensions(extension.NewTableHTMLRenderer()),
		html.WithNodeRendererDecorator(ast.KindImage, inlineFigures(figures)),
	).Render(&body, source, document)
	if err != nil {
		return "", err
	}

	var page strings.Builder
	err = pageTemplate().Execute(&page, map[string]any{
		"Title":      extractText(document.FirstChild(), source),
		"Stylesheet": template.CSS(stylesheet),
		"Body":       template.HTML(body.String()),
	})
	return page.String(), err
}

func redirectLinks(node ast.Node, source []byte, pages []string) {
	if link, isLink := node.(*ast.Link); isLink {
		page, fragment, found := strings.Cut(link.Destination.Value(source), ".md")
		if found && slices.Contains(pages, page) {
			link.Destination = text.NewSingleLineValue(page+".html"+fragment, text.IdentityDecoder)
		}
	}
	for child := range node.Children() {
		redirectLinks(child, source, pages)
	}
}

func inlineFigures(figures []Figure) html.NodeRendererDecorator {
	return func(next html.NodeRenderer) html.NodeRenderer {
		return html.NodeRendererFunc(func(
			w io.Writer, source []byte, node ast.Node, entering bool, context renderer.Context,
		) (ast.WalkStatus, error) {
			path := node.(*ast.Image).Destination.Value(source)
			for _, figure := range figures {
				if entering && path == string(figure.Path())+".svg" {
					return ast.WalkSkipChildren, writeFigure(w, figure)
				}
			}
			return next.Render(w, source, node, entering, context)
		})
	}
}

// writeFigure also writes a one-column version for narrow screens, if the figure has few panels.
func writeFigure(w io.Writer, figure Figure) error {
	narrow, found := figure.Chart.ToSingleColumn()
	if !found {
		_, err := fmt.Fprintf(w, `<span class="figure scroll" tabindex="0">%s</span>`, figure.Chart.RenderSVG())
		return err
	}
	_, err := fmt.Fprintf(w, `<span class="figure wide">%s</span><span class="figure narrow">%s</span>`,
		figure.Chart.RenderSVG(), narrow.RenderSVG())
	return err
}
