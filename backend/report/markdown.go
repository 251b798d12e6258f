package report

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"saltlink/backend/link"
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
	return emphasis().ReplaceAllStringFunc(escaper.Replace(link.Clean(text)), func(run string) string { return strings.Repeat(`\_`, len(run)) })
}

func (p *page) line(markup string, texts ...string) {
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = escape(text)
	}
	fmt.Fprintf(p, markup+"\n", args...)
}

func (p *page) table(headings ...string) {
	p.WriteString("\n| " + strings.Join(headings, " | ") + " |\n" + strings.Repeat("|---", len(headings)) + "|\n")
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		p.WriteString("| " + escape(cmp.Or(cell, "-")) + " ")
	}
	p.WriteString("|\n")
}
