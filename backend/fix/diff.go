package fix

import "strings"

const contextLines = 2

func lines(data []byte) (all []string) {
	for line := range strings.Lines(string(data)) {
		all = append(all, strings.TrimRight(line, "\r\n"))
	}
	return all
}

// diff shows the one stretch of lines in which two files differ, with a little context.
func diff(before, after []byte) (out []string) {
	a, b := lines(before), lines(after)
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	add := func(mark string, lines []string) {
		for _, line := range lines {
			out = append(out, mark+line)
		}
	}
	add(" ", a[max(head-contextLines, 0):head])
	add("-", a[head:len(a)-tail])
	add("+", b[head:len(b)-tail])
	add(" ", a[len(a)-tail:][:min(tail, contextLines)])
	return out
}
