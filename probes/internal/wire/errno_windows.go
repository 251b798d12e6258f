package wire

import "golang.org/x/sys/windows"

const (
	errRefused  = windows.WSAECONNREFUSED
	errTimedOut = windows.WSAETIMEDOUT
)

var errsNoRoute = []error{
	windows.WSAENETUNREACH, windows.WSAEHOSTUNREACH, windows.WSAENETDOWN, windows.WSAEHOSTDOWN,
	windows.WSAEADDRNOTAVAIL,
	windows.WSAEAFNOSUPPORT, windows.ERROR_NETWORK_UNREACHABLE, windows.ERROR_HOST_UNREACHABLE,
}
