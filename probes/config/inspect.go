package config

import (
	"slices"
	"strings"
)

func (v Value) asList() []Value {
	if v.Kind == List {
		return v.Items
	}
	return []Value{v}
}

func (v Value) texts() (texts []string) {
	for _, item := range v.asList() {
		if item.Kind == String {
			texts = append(texts, item.Text)
		}
	}
	return texts
}

// An identity is the same for values that Python takes for equal, such as 1, 1.0 and True.
type identity struct {
	kind Kind
	text string
}

func (v Value) identity() identity {
	switch {
	case v.Kind == Bool && v.Truthy():
		return identity{Int, "1"}
	case v.Kind == Bool:
		return identity{Int, "0"}
	case v.Kind == Float:
		return identity{Int, strings.TrimSuffix(v.Text, ".0")}
	case v.Kind == List, v.Kind == Map:
		return identity{v.Kind, v.String()}
	}
	return identity{v.Kind, v.Text}
}

func (v Value) size() int {
	size := 1 + len(v.Text)
	for _, key := range v.Keys {
		size += len(key)
	}
	for _, item := range v.Items {
		size += item.size()
	}
	return size
}

// fromDatabase tells whether Salt looks the value, or a part of it, up through sdb.
func (v Value) fromDatabase() bool {
	return strings.HasPrefix(v.Text, "sdb://") || slices.ContainsFunc(v.Items, Value.fromDatabase)
}

// withoutSecrets hides the values of a mapping. No link option takes one, so they are other keys, indented by mistake.
func (v Value) withoutSecrets() Value {
	v.Items = slices.Clone(v.Items)
	for i, item := range v.Items {
		if v.Kind == Map {
			v.Items[i] = text("...")
		} else {
			v.Items[i] = item.withoutSecrets()
		}
	}
	return v
}
