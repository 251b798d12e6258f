package report

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
)

var escaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "<", `\<`,
	"|", `\|`, "#", `\#`, "&", `\&`, "~", `\~`, "$", `\$`, "@", `\@`, "://", `\://`,
)

// A page is Markdown in the making. Only its formats are markup: every argument and cell is escaped.
type page struct{ bytes.Buffer }

// emphasis finds the underscores that Markdown heeds: those at the edge of a word.
var emphasis = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b_+|_+\b`) })

func escape(text string) string {
	return emphasis().ReplaceAllStringFunc(escaper.Replace(link.Clean(text)), func(run string) string {
		return strings.Repeat(`\_`, len(run))
	})
}

func (p *page) line(markup string, texts ...string) {
	fmt.Fprintf(p, markup+"\n", list.Map(texts, func(text string) any { return escape(text) })...)
}

func (p *page) table(table words.Table) {
	if len(table) < 2 {
		return
	}
	p.WriteString("\n| " + strings.Join(table[0], " | ") + " |\n" + strings.Repeat("|---", len(table[0])) + "|\n")
	for _, row := range table[1:] {
		for _, cell := range row {
			p.WriteString("| " + escape(cmp.Or(cell, "-")) + " ")
		}
		p.WriteString("|\n")
	}
}

func (p *page) section(title string, table words.Table) {
	if len(table) > 1 {
		p.line("\n### " + title)
		p.table(table)
	}
}
