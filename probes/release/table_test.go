package release

import (
	"math/bits"
	"slices"
	"strings"
	"testing"
)

// Each trait with the Salts on both sides of each of its boundaries, as "release/transport".
var boundaries = []struct {
	trait         Traits
	with, without string
}{
	{ReadsBareFrames, "3002.2 3006.0 3006.25 3007.0 3007.14 3008.1", "/ 3006.26 3007.15 3008.2"},
	{ReadsLengthFrames, "3006.26 3006.30 3007.15 3008.2 3009.0", "/ 3006.25 3007.0 3007.14 3008.0 3008.1"},
	{AnswersRoundTrip, "3006.29 3008.4 3009.0", "/ 3006.28 3007.0 3007.16 3008.3"},
	{SendsKeyAsIs, "2019.2.8 3003 3006.0 3006.6", "/ 3006.7 3007.0"},
	{ComparesKeyAsIs, "3006.7 3006.25 3007.0 3007.14 3008.0 3008.1", "/ 3006.6 3006.26 3007.15 3008.2"},
	{LacksAlgorithms, "3005.5 3006.0 3006.8 3007.0 3007.1", "/ 3006.9 3006.29 3007.2 3008.0"},
	{TakesAnyCertificate, "3002.2 3006.30", "/ 3007.0 3008.6"},
	{SpeaksProtocol1, "3002.2 3002.7 3003 3003.3 3004", "/ 3002.8 3003.4 3004.1"},
	{SpeaksProtocol2, "3002.8 3003.4 3004.1 3006.0 3006.11 3007.0 3007.3", "/ 3006.12 3006.29 3007.4 3008.0"},
	{SpeaksProtocol3, "3006.12 3006.29 3007.4 3007.16 3008.0 3009.0", "/ 3005.5 3006.11 3007.0 3007.3"},
	{TriesOnce, "3005.5 3006.0 3006.30 3007.14 3008.0 3008.2", "/ 3007.15 3008.3"},
	{TriesForEver, "3007.15 3008.3 3009.0", "/ 3006.29 3007.14 3008.0 3008.2"},
	{ExitsAfterTries, "3006.0 3006.29", "/ 3005.5 3007.0 3008.4"},
	{RunsNoAliveJob, "/tcp 3006.9/tcp 3008.4/tcp", "3008.4/zeromq 3008.4/ws"},
	{StartsAliveJobUnasked, "/ 3005.5 3006.9 3007.16", "3008.0 3009.0"},
	{RunsNewJobsAtOnce, "3008.0 3008.4 3009.0", "/ 3006.29 3007.16"},
	{DropsJobsWithPillar, "3007.0 3007.16 3008.0 3009.0", "/ 3006.29"},
	{NoticesClose, "3006.9/tcp 3007.16/zeromq 3008.0/zeromq", "/zeromq 3006.29/zeromq 3007.15/zeromq"},
	{SpinsOnClose, "/ws 3008.4/ws", "3008.4/zeromq 3008.4/tcp"},
	{RedialsOldAddress, "/zeromq 3006.29/zeromq", "3006.29/tcp 3008.4/ws"},
	{IgnoresKeepalive, "/ws 3008.4/ws", "3008.4/zeromq 3008.4/tcp"},
	{DialsForEver, "/tcp 3007.0/tcp 3008.4/tcp 3008.4/ws", "3005.5/tcp 3006.29/tcp 3008.4/zeromq"},
	{WaitsForEver, "/ws 3008.4/ws", "3008.4/zeromq 3008.4/tcp"},
	{LogsEachRequest, "/ws 3008.4/ws", "3008.4/zeromq 3008.4/tcp"},
	{KeepsSpareFiles, "3006.21 3007.13 3008.0 3009.0", "/ 3006.20 3007.12"},
	{RemovesJobFiles, "3006.29 3007.16 3008.0 3009.0", "/ 3006.9 3007.1"},
	{ConnectsForEachRequest, "/ws 3008.4/ws", "3008.4/zeromq 3008.4/tcp"},
	{ConnectsTwice, "/tcp 3006.30/tcp 3008.6/tcp", "3006.30/zeromq 3008.6/ws"},
	{KeepsOldSockets, "/tcp 3006.9/tcp", "3006.9/zeromq 3008.4/ws"},
	{MixesUpSessions, "/tcp 3005.5/tcp 3006.29/tcp 3007.16/tcp", "3006.29/zeromq 3008.0/tcp 3008.4/tcp"},
}

func TestEachTraitEndsAtItsBoundaries(t *testing.T) {
	var tested, inTable Traits
	for _, b := range boundaries {
		tested |= b.trait
		for want, salts := range map[bool]string{true: b.with, false: b.without} {
			for salt := range strings.FieldsSeq(salts) {
				if version, transport, _ := strings.Cut(salt, "/"); Of(version, transport).Has(b.trait) != want {
					t.Errorf("trait %d on %q: want %t", bits.TrailingZeros32(uint32(b.trait)), salt, want)
				}
			}
		}
	}
	for _, r := range releases {
		inTable |= r.traits | r.overTCP
	}
	for _, traits := range transports {
		inTable |= traits
	}
	if tested != inTable {
		t.Errorf("the table has the traits %b, and this test %b", inTable, tested)
	}
}

func TestTheRowsAreInOrderAndDoNotContradictThemselves(t *testing.T) {
	for i, r := range releases {
		if i > 0 && slices.Compare([]int{releases[i-1].major, releases[i-1].minor}, []int{r.major, r.minor}) >= 0 {
			t.Errorf("%d.%d is out of order", r.major, r.minor)
		}
		for _, pair := range []Traits{
			ReadsBareFrames | ReadsLengthFrames, TriesOnce | TriesForEver, SpeaksProtocol2 | SpeaksProtocol3,
		} {
			if r.traits&pair == pair {
				t.Errorf("%d.%d has both of %b", r.major, r.minor, pair)
			}
		}
	}
}

func TestANewerReleaseIsTriedAsTheNewestKnown(t *testing.T) {
	for version, want := range map[string]string{
		"": "", "3002.9": "", "3006.30": "", "3008.6": "",
		"3006.31": "3006.30", "3007.18": "3007.17", "3008.7": "3008.6", "3009.0rc1": "3008.6",
	} {
		if got := TriedAs(version); got != want || want != "" && Of(version, "tcp") != Of(want, "tcp") {
			t.Errorf("%q is tried as %q, want %q", version, got, want)
		}
	}
}

func TestParse(t *testing.T) {
	for version, want := range map[string][2]int{
		"3006.9": {3006, 9}, "v3006.29": {3006, 29}, "3003": {3003, 0}, "2019.2.8": {2019, 2},
		"3008.0rc1": {3008, 0}, "3007.1+42.gabc": {3007, 1},
		"": {}, "latest": {}, "3006.9; rm": {}, "99999999999999999999": {},
	} {
		if major, minor := Parse(version); [2]int{major, minor} != want {
			t.Errorf("%q is %d.%d, want %v", version, major, minor, want)
		}
	}
}
