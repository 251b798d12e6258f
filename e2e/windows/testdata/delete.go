package demo

import _ "unsafe"

// Wine 8 lacks the call that os.RemoveAll tries first. This turns on the fallback that Go keeps for older systems.
//
//go:linkname deleteFallback internal/syscall/windows.TestDeleteatFallback
var deleteFallback bool

// A variable, since the demo's children do all their work in an init.
var _ = func() bool { deleteFallback = true; return true }()
