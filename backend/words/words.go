// Package words says in plain text what the link's types hold. The console, the text output and the report
// share it, and add only their own layout and colour.
package words
