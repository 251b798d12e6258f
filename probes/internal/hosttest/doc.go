// Package hosttest makes this process short of resources, for the tests of probes.
package hosttest
