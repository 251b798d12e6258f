package link

import (
	"encoding/json"
	"time"
)

// Answer is yes, no, or could not be found out. In JSON it is true, false or null.
type Answer uint8

// The answers.
const (
	Unsure Answer = iota
	No
	Yes
)

// AnswerOf turns a known truth into an answer.
func AnswerOf(truth bool) Answer {
	if truth {
		return Yes
	}
	return No
}

// Word picks the word for the answer.
func (a Answer) Word(yes, no, unsure string) string {
	switch a {
	case Yes:
		return yes
	case No:
		return no
	default:
		return unsure
	}
}

// MarshalJSON writes true, false or null.
func (a Answer) MarshalJSON() ([]byte, error) { return []byte(a.Word("true", "false", "null")), nil }

// UnmarshalJSON reads true, false or null.
func (a *Answer) UnmarshalJSON(data []byte) error {
	var truth *bool
	if err := json.Unmarshal(data, &truth); err != nil {
		return err
	}
	*a = Unsure
	if truth != nil {
		*a = AnswerOf(*truth)
	}
	return nil
}

// Millis is a measured length of time. Zero means not measured. In JSON it is milliseconds, or null.
type Millis time.Duration

// Duration converts to the standard type.
func (m Millis) Duration() time.Duration { return time.Duration(m) }

func (m Millis) String() string {
	if m == 0 {
		return "-"
	}
	return Span(m.Duration())
}

// MarshalJSON writes milliseconds, or null.
func (m Millis) MarshalJSON() ([]byte, error) {
	if m == 0 {
		return []byte("null"), nil
	}
	return json.Marshal(float64(m) / float64(time.Millisecond))
}

// UnmarshalJSON reads milliseconds, or null.
func (m *Millis) UnmarshalJSON(data []byte) error {
	var millis float64
	err := json.Unmarshal(data, &millis)
	*m = Millis(millis*float64(time.Millisecond) + 0.5)
	return err
}
