package demo

import _ "unsafe"

// Wine 8 lacks the call that os.RemoveAll tries first. This turns on the fallback that Go keeps for older systems.
//
//go:linkname deleteFallback internal/syscall/windows.TestDeleteatFallback
var deleteFallback bool

func init() { deleteFallback = true }
