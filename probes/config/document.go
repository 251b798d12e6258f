package config

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// A builder turns YAML nodes into values by the rules of Salt's YAML loader.
type builder struct {
	// These count down from their limits across all the files of a config.
	values, marks, searched int
}

type pair struct {
	key   Value
	line  int
	value Value
	node  *yaml.Node
}

func (b *builder) document(data []byte) ([]pair, *fault) {
	if f := checkEncoding(data); f != nil {
		return nil, f
	}
	root, f := b.parseYAML(data)
	if root == nil {
		return nil, f
	}
	if f := repeatedAnchor(root, map[string]bool{}); f != nil {
		return nil, f
	}
	if root.Kind == yaml.MappingNode {
		return b.pairs(root, 0)
	}
	value, f := b.value(root, 0)
	if f == nil && value.Truthy() {
		f = &fault{
			notMapping, lineOf(root),
			"the file is not a mapping of keys to values: write each as `key: value`, with a space after the colon",
		}
	}
	return nil, f
}

func repeatedAnchor(node *yaml.Node, seen map[string]bool) *fault {
	if node.Anchor != "" && seen[node.Anchor] {
		return &fault{badYAML, lineOf(node), "YAML syntax error: the same anchor is defined twice"}
	}
	seen[node.Anchor] = true
	for _, child := range node.Content {
		if f := repeatedAnchor(child, seen); f != nil {
			return f
		}
	}
	return nil
}

func tooDeep(line int) *fault {
	return beyond(line, "values are nested more than %d deep", maxNesting)
}

func (b *builder) spend(node *yaml.Node, count, depth int) *fault {
	if depth > maxNesting {
		return tooDeep(lineOf(node))
	}
	if b.values -= count; b.values < 0 {
		return beyond(lineOf(node), "the config has more than %d values, counting each use of an alias", maxValues)
	}
	return nil
}

func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func tagOf(node *yaml.Node) string {
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		return impliedTag(node.Value)
	}
	return node.Tag
}

func (b *builder) value(node *yaml.Node, depth int) (Value, *fault) {
	// A long scalar costs more, or aliases of it could make the work quadratic.
	if f := b.spend(node, 1+len(target(node).Value)/64, depth); f != nil {
		return Value{}, f
	}
	node = target(node)
	switch tag := tagOf(node); {
	case node.Kind == yaml.MappingNode && (tag == "!!map" || tag == "!!set"):
		return b.mapping(node, depth)
	case node.Kind == yaml.SequenceNode && (tag == "!!seq" || tag == "!!omap" || tag == "!!pairs"):
		return b.list(node, depth)
	case node.Kind == yaml.ScalarNode:
		if value, ok := scalar(tag, node.Value); ok {
			return value, nil
		}
	}
	return Value{}, &fault{badYAML, lineOf(node), "Salt cannot read this value as a YAML type: put it in quotes"}
}

func (b *builder) list(node *yaml.Node, depth int) (Value, *fault) {
	list := Value{Kind: List}
	for _, child := range node.Content {
		item, f := b.value(child, depth+1)
		if f != nil {
			return Value{}, f
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func (b *builder) mapping(node *yaml.Node, depth int) (Value, *fault) {
	pairs, f := b.pairs(node, depth)
	mapping := Value{Kind: Map}
	for _, p := range pairs {
		mapping.Keys = append(mapping.Keys, p.key.Text)
		mapping.Items = append(mapping.Items, p.value)
	}
	return mapping, f
}

// pairs goes on after a repeated key, so that the rest can still be shown.
func (b *builder) pairs(node *yaml.Node, depth int) (pairs []pair, repeated *fault) {
	content, f := b.flatten(node, depth)
	if f != nil {
		return nil, f
	}
	lines := map[identity]int{}
	for nodes := range slices.Chunk(content, 2) {
		p, f := b.pair(nodes[0], nodes[1], depth+1)
		if f != nil {
			return pairs, f
		}
		id := p.key.identity()
		if first, ok := lines[id]; !ok {
			lines[id] = p.line
			pairs = append(pairs, p)
		} else if repeated == nil {
			repeated = repeatedKey(p, first)
		}
	}
	return pairs, repeated
}

func repeatedKey(p pair, first int) *fault {
	name := "the same key"
	if isOption(p.key.Text) {
		name = "the key " + p.key.Text
	}
	return &fault{badYAML, p.line, fmt.Sprintf("%s appears twice, here and on line %d: remove one", name, first)}
}

func (b *builder) pair(keyNode, valueNode *yaml.Node, depth int) (p pair, f *fault) {
	p = pair{line: lineOf(keyNode), node: target(valueNode), key: text("=")}
	if target(keyNode).Kind != yaml.ScalarNode {
		return p, &fault{
			badYAML, p.line, "a key is a list or a mapping, as with a {{ template }} that was never filled in",
		}
	}
	if tagOf(target(keyNode)) != "!!value" {
		if p.key, f = b.value(keyNode, depth); f != nil {
			return p, f
		}
	}
	p.value, f = b.value(valueNode, depth)
	return p, f
}

// flatten applies the << keys. Salt lets the mapping's own keys win, but keeps keys that two merged mappings share.
func (b *builder) flatten(node *yaml.Node, depth int) ([]*yaml.Node, *fault) {
	var own, merged, kept []*yaml.Node
	names := map[string]bool{}
	for nodes := range slices.Chunk(node.Content, 2) {
		if tagOf(target(nodes[0])) != "!!merge" {
			own = append(own, nodes...)
			names[target(nodes[0]).Value] = true
			continue
		}
		more, f := b.mergeSources(target(nodes[1]), depth+1)
		if f != nil {
			return nil, f
		}
		merged = append(merged, more...)
	}
	for nodes := range slices.Chunk(merged, 2) {
		if !names[target(nodes[0]).Value] {
			kept = append(kept, nodes...)
		}
	}
	return append(kept, own...), nil
}

func (b *builder) mergeSources(node *yaml.Node, depth int) (content []*yaml.Node, f *fault) {
	sources := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		sources = node.Content
	}
	for _, source := range slices.Backward(sources) {
		source = target(source)
		if source.Kind != yaml.MappingNode {
			return nil, &fault{badYAML, lineOf(source), "<< takes a mapping or a list of mappings"}
		}
		if f := b.spend(source, 1+len(source.Content), depth); f != nil {
			return nil, f
		}
		more, f := b.flatten(source, depth)
		if f != nil {
			return nil, f
		}
		content = append(content, more...)
	}
	return content, nil
}
