package link

import "time"

// Observation is the plain facts about one minion, from which a snapshot is diagnosed. A saved one replays an incident.
type Observation struct {
	At     time.Time `json:"at"`
	Host   string    `json:"host"`
	OS     string    `json:"os"`
	Recent Recent    `json:"recent"`
}
