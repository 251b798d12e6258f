package serve

import (
	"fmt"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/internal/terms"
	"saltlink/backend/link"
	"saltlink/backend/words"
)

// Pause stops the actions of every guard that uses the state directory, for the span or with none until Resume.
// It returns what to tell the operator.
func Pause(stateDir string, span time.Duration) (string, error) {
	pause := link.Term{Who: history.Operator(), Since: time.Now()}
	if span > 0 {
		pause.Until = pause.Since.Add(span)
	}
	if err := terms.Dir(stateDir).SetPause(&pause); err != nil {
		return "", fmt.Errorf("the guard is not paused: %w", err)
	}
	return "The guard is paused " + words.PauseEnd(pause, pause.Since) + ". Salt can still fail over by itself.", nil
}

// Resume ends a pause, and returns what to tell the operator.
func Resume(stateDir string) (string, error) {
	kept := terms.Dir(stateDir)
	paused := kept.Pause().Lasts(time.Now())
	if err := kept.SetPause(nil); err != nil {
		return "", fmt.Errorf("the guard may still be paused: %w", err)
	}
	if !paused {
		return "The guard was not paused.", nil
	}
	return "The guard is no longer paused.", nil
}
