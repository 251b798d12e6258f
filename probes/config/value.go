package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"saltlink/internal/list"
)

// Kind is the Python type of a Value.
type Kind int

// The kinds of Value.
const (
	Null Kind = iota
	Bool
	Int
	Float
	String
	List
	Map
)

// Value is a value as Salt's loader returns it. In JSON it is that plain value.
type Value struct {
	Kind Kind
	// Text is a scalar as Python prints it: True, 30, 1.5, or the string itself.
	Text string
	// Items holds a List's items, or a Map's values in the order of Keys.
	Items []Value
	Keys  []string
}

func text(s string) Value { return Value{Kind: String, Text: s} }
func integer(n int) Value { return Value{Kind: Int, Text: strconv.Itoa(n)} }

func boolean(b bool) Value {
	if b {
		return Value{Kind: Bool, Text: "True"}
	}
	return Value{Kind: Bool, Text: "False"}
}

func float(f float64) Value {
	format := byte('f')
	if size := math.Abs(f); size >= 1e16 || size != 0 && size < 1e-4 {
		format = 'e'
	}
	s := strings.TrimPrefix(strings.ToLower(strconv.FormatFloat(f, format, -1, 64)), "+")
	if !strings.ContainsAny(s, ".en") {
		s += ".0"
	}
	return Value{Kind: Float, Text: s}
}

// Number gives the value of an Int or Float.
func (v Value) Number() (float64, bool) {
	if v.Kind != Int && v.Kind != Float {
		return 0, false
	}
	f, err := strconv.ParseFloat(v.Text, 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

// Truthy tells whether Python's "if" takes the value for true, as it does the string 'False'.
func (v Value) Truthy() bool {
	switch v.Kind {
	case Bool:
		return v.Text == "True"
	case Int, Float:
		f, _ := v.Number()
		return f != 0
	default:
		return v.Text != "" || len(v.Items) > 0
	}
}

// String gives the value on one line, with quotes around a string that would otherwise read as something else.
func (v Value) String() string {
	switch v.Kind {
	case Null:
		return "None"
	case String:
		if impliedTag(v.Text) != "!!str" || v.Text != strings.TrimSpace(v.Text) || !strconv.CanBackquote(v.Text) {
			return strconv.Quote(v.Text)
		}
		return v.Text
	case List:
		return "[" + strings.Join(list.Map(v.Items, Value.String), ", ") + "]"
	case Map:
		pairs := make([]string, len(v.Keys))
		for i, key := range v.Keys {
			pairs[i] = text(key).String() + ": " + v.Items[i].String()
		}
		return "{" + strings.Join(pairs, ", ") + "}"
	}
	return v.Text
}

// MarshalJSON writes the plain value. JSON has no inf or nan, so those become strings.
func (v Value) MarshalJSON() ([]byte, error) {
	switch {
	case v.Kind == Null:
		return []byte("null"), nil
	case v.Kind == Bool, v.Kind == Int, v.Kind == Float && !strings.Contains(v.Text, "n"):
		return []byte(strings.ToLower(v.Text)), nil
	case v.Kind == List:
		return json.Marshal(append([]Value{}, v.Items...))
	case v.Kind == Map:
		return v.marshalMap()
	default:
		return json.Marshal(v.Text)
	}
}

func (v Value) marshalMap() ([]byte, error) {
	pairs := make([][]byte, len(v.Keys))
	for i, key := range v.Keys {
		name, _ := json.Marshal(key)
		item, err := v.Items[i].MarshalJSON()
		if err != nil {
			return nil, err
		}
		pairs[i] = fmt.Appendf(nil, "%s:%s", name, item)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(pairs, []byte(","))), nil
}

// UnmarshalJSON reads what MarshalJSON wrote, keeping the order of keys and 30.0 apart from 30.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	*v, err = decodeJSON(decoder)
	return err
}

func decodeJSON(decoder *json.Decoder) (Value, error) {
	token, err := decoder.Token()
	switch t := token.(type) {
	case bool:
		return boolean(t), nil
	case string:
		return text(t), nil
	case json.Number:
		if strings.ContainsAny(t.String(), ".eE") {
			return Value{Kind: Float, Text: t.String()}, nil
		}
		return Value{Kind: Int, Text: t.String()}, nil
	case json.Delim:
		return decodeCollection(decoder, t == '{')
	default:
		return Value{}, err
	}
}

func decodeCollection(decoder *json.Decoder, isMap bool) (Value, error) {
	v := Value{Kind: List}
	if isMap {
		v.Kind = Map
	}
	for decoder.More() {
		item, err := decodeJSON(decoder)
		if err != nil {
			return Value{}, err
		}
		if isMap && len(v.Keys) == len(v.Items) {
			v.Keys = append(v.Keys, item.Text)
		} else {
			v.Items = append(v.Items, item)
		}
	}
	_, err := decoder.Token()
	return v, err
}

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
