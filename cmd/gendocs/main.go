// Command gendocs writes the parts of the manual that come from the code. Run it through `make docs`.
package main

import (
	"embed"
	"fmt"
	"os"
	"path"
	"strings"
	"text/template"

	"saltlink/backend/diagnose"
	"saltlink/cmd/cli"
)

//go:embed *.tmpl
var templates embed.FS

// pages are the generated files. Each has a template of its name.
var pages = []string{"docs/commands.md", "docs/findings.md", "packaging/saltlink.1"}

func main() {
	for _, page := range pages {
		text, err := render(page)
		if err == nil {
			err = os.WriteFile(page, []byte(text), 0o644)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "gendocs:", err)
			os.Exit(1)
		}
	}
}

func render(page string) (string, error) {
	name := path.Base(page) + ".tmpl"
	helpers := template.FuncMap{
		"findings": diagnose.Manual, "codes": diagnose.Codes, "markdown": markdown, "cell": cell, "roff": roff,
		"anchor": anchor,
	}
	layout := template.Must(template.New(name).Funcs(helpers).ParseFS(templates, name))
	reference, err := describe(cli.Root())
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = layout.Execute(&text, reference)
	return strings.ReplaceAll(text.String(), "\r\n", "\n"), err
}
