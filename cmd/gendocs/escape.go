package main

import (
	"regexp"
	"strings"
)

var (
	flagName = regexp.MustCompile(`(^|[\s(])(--[a-z][a-z-]*)`)
	codeSpan = regexp.MustCompile("`([^`]*)`")
)

// markdown turns help text into Markdown, leaving its code spans as they are.
func markdown(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = flagName.ReplaceAllString(strings.NewReplacer("*", `\*`, "<", `\<`).Replace(parts[i]), "$1`$2`")
	}
	return strings.Join(parts, "`")
}

// cell is markdown for a table, starting with a capital.
func cell(text string) string {
	return strings.ReplaceAll(markdown(strings.ToUpper(text[:1])+text[1:]), "|", `\|`)
}

func anchor(heading string) string {
	return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

// roff escapes text for a man page, so that flags and quotes can be copied from it and no line reads as a request.
func roff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "~", `\(ti`, "\n.", "\n\\&.").
		Replace("\n" + text)
	return codeSpan.ReplaceAllString(text[1:], `\fB$1\fR`)
}
