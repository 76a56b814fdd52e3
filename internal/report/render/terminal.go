package render

import (
	"strings"

	"github.com/rivo/uniseg"
	"github.com/yuin/goldmark/v2/ast"
	tableast "github.com/yuin/goldmark/v2/extension/ast"
)

// terminalWidth is the column at which paragraphs wrap.
const terminalWidth = 100

// FormatForTerminal converts Markdown into plain text: wrapped paragraphs and lists, and aligned tables.
func FormatForTerminal(markdown string) string {
	source := []byte(markdown)
	var blocks []string
	for block := range parseDocument(source).Children() {
		switch block.Kind() {
		case tableast.KindTable:
			blocks = append(blocks, formatTable(block, source))
		case ast.KindList:
			var list strings.Builder
			for item := range block.Children() {
				list.WriteString(wrapText(extractText(item, source), "- ", "  "))
			}
			blocks = append(blocks, list.String())
		default:
			blocks = append(blocks, wrapText(extractText(block, source), "", ""))
		}
	}
	return strings.Join(blocks, "\n")
}

// extractText returns a node's text without its markup.
func extractText(node ast.Node, source []byte) string {
	switch n := node.(type) {
	case nil:
		return ""
	case *ast.CodeSpan:
		return n.Value.Value(source)
	case *ast.Text:
		if n.SoftLineBreak() {
			return n.Value.Value(source) + " "
		}
		return n.Value.Value(source)
	}
	var text strings.Builder
	for child := range node.Children() {
		text.WriteString(extractText(child, source))
	}
	return text.String()
}

func wrapText(text, firstPrefix, prefix string) string {
	var out strings.Builder
	line := firstPrefix
	for i, word := range strings.Fields(text) {
		switch {
		case i == 0:
			line += word
		case uniseg.StringWidth(line+" "+word) <= terminalWidth:
			line += " " + word
		default:
			out.WriteString(line + "\n")
			line = prefix + word
		}
	}
	return out.String() + line + "\n"
}

type cell struct {
	text         string
	rightAligned bool
}

func formatTable(table ast.Node, source []byte) string {
	rows := collectRows(table, source)
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(c.text))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, c := range row {
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(c.text))
			if c.rightAligned {
				line.WriteString("  " + padding + c.text)
			} else {
				line.WriteString("  " + c.text + padding)
			}
		}
		out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return out.String()
}

// collectRows returns the rows of cells below a node of a table, in order.
func collectRows(node ast.Node, source []byte) [][]cell {
	var rows [][]cell
	var row []cell
	for child := range node.Children() {
		if c, isCell := child.(*tableast.TableCell); isCell {
			row = append(row, cell{text: extractText(c, source), rightAligned: c.Alignment == tableast.AlignRight})
		} else {
			rows = append(rows, collectRows(child, source)...)
		}
	}
	if row != nil {
		rows = append(rows, row)
	}
	return rows
}
