package tui

func underJobControl() bool { return false }
