package release

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// A row holds from its release up to that of the next row.
type row struct {
	major, minor    int
	traits, overTCP Traits
}

// What all releases of a series have.
const (
	before3006 = StartsAliveJobUnasked | TriesOnce | ReadsBareFrames | LacksAlgorithms | SendsKeyAsIs |
		TakesAnyCertificate
	in3006 = StartsAliveJobUnasked | TriesOnce | ExitsAfterTries | TakesAnyCertificate
	in3007 = StartsAliveJobUnasked | DropsJobsWithPillar
	in3008 = DropsJobsWithPillar | NoticesClose | RunsNewJobsAtOnce | SpeaksProtocol3 | mindsResources

	mindsResources = KeepsSpareFiles | RemovesJobFiles
	// Later releases of each series got rid of these two together.
	early = ReadsBareFrames | ComparesKeyAsIs

	tcp3007 = DialsForEver | MixesUpSessions
)

// releases is in order. The first row is for an unknown release, of which it assumes what is safest.
var releases = []row{
	{0, 0, StartsAliveJobUnasked, MixesUpSessions | DialsForEver},

	{1, 0, before3006 | SpeaksProtocol1, MixesUpSessions},
	{3002, 8, before3006 | SpeaksProtocol2, MixesUpSessions},
	{3003, 0, before3006 | SpeaksProtocol1, MixesUpSessions},
	{3003, 4, before3006 | SpeaksProtocol2, MixesUpSessions},
	{3004, 0, before3006 | SpeaksProtocol1, MixesUpSessions},
	{3004, 1, before3006 | SpeaksProtocol2, MixesUpSessions},

	{3006, 0, in3006 | SpeaksProtocol2 | ReadsBareFrames | LacksAlgorithms | SendsKeyAsIs, MixesUpSessions},
	{3006, 7, in3006 | SpeaksProtocol2 | early | LacksAlgorithms, MixesUpSessions},
	{3006, 9, in3006 | SpeaksProtocol2 | early, MixesUpSessions},
	{3006, 12, in3006 | SpeaksProtocol3 | early, MixesUpSessions},
	{3006, 21, in3006 | SpeaksProtocol3 | early | KeepsSpareFiles, MixesUpSessions},
	{3006, 26, in3006 | SpeaksProtocol3 | ReadsLengthFrames | KeepsSpareFiles, MixesUpSessions},
	{3006, 29, in3006 | SpeaksProtocol3 | ReadsLengthFrames | AnswersRoundTrip | mindsResources, MixesUpSessions},

	{3007, 0, in3007 | SpeaksProtocol2 | early | TriesOnce | LacksAlgorithms, tcp3007},
	{3007, 2, in3007 | SpeaksProtocol2 | early | TriesOnce, tcp3007},
	{3007, 4, in3007 | SpeaksProtocol3 | early | TriesOnce, tcp3007},
	{3007, 13, in3007 | SpeaksProtocol3 | early | TriesOnce | KeepsSpareFiles, tcp3007},
	{3007, 15, in3007 | SpeaksProtocol3 | ReadsLengthFrames | TriesForEver | KeepsSpareFiles, tcp3007},
	{3007, 16, in3007 | SpeaksProtocol3 | ReadsLengthFrames | TriesForEver | NoticesClose | mindsResources, tcp3007},

	{3008, 0, in3008 | early | TriesOnce, DialsForEver},
	{3008, 2, in3008 | ReadsLengthFrames | TriesOnce, DialsForEver},
	{3008, 3, in3008 | ReadsLengthFrames | TriesForEver, DialsForEver},
	{3008, 4, in3008 | ReadsLengthFrames | TriesForEver | AnswersRoundTrip, DialsForEver},
}

// newest holds the last release of each series that still gets new ones, as far as the table has been held against it.
var newest = []row{{major: 3006, minor: 30}, {major: 3007, minor: 17}, {major: 3008, minor: 6}}

// TriedAs names the release that stands in for one which is newer than the table. It is empty for any other.
func TriedAs(version string) string {
	major, minor := Parse(version)
	for i, r := range newest {
		if major == r.major && minor > r.minor || major > r.major && i == len(newest)-1 {
			return fmt.Sprintf("%d.%d", r.major, r.minor)
		}
	}
	return ""
}

// Where names the releases for which the test holds. It is asked once for each stretch of releases that are alike.
func Where(holds func(version string) bool) (stretches []string) {
	first := ""
	for _, r := range releases[1:] {
		version := fmt.Sprintf("%d.%d", r.major, r.minor)
		switch ok := holds(version); {
		case ok && first == "":
			first = version
		case !ok && first != "" && r.minor == 0:
			stretches, first = append(stretches, stretch(first, fmt.Sprintf("%d.x", r.major-1))), ""
		case !ok && first != "":
			stretches, first = append(stretches, stretch(first, fmt.Sprintf("%d.%d", r.major, r.minor-1))), ""
		}
	}
	if first != "" {
		stretches = append(stretches, "from "+first+" on")
	}
	return stretches
}

func stretch(first, last string) string {
	if first == "1.0" {
		return "up to " + last
	}
	return first + " to " + last
}

// transports holds each value that Salt takes for its option transport, with what that adds on every release.
var transports = map[string]Traits{
	"zeromq": RedialsOldAddress,
	"tcp":    RunsNoAliveJob | NoticesClose | KeepsOldSockets | ConnectsTwice,
	"ws":     SpinsOnClose | IgnoresKeepalive | DialsForEver | WaitsForEver | LogsEachRequest | ConnectsForEachRequest,
	"detect": 0,
}

// Of gives the traits of a release, such as 3006.9, over a transport. Either may be empty.
func Of(version, transport string) Traits {
	major, minor := Parse(version)
	var found row
	for _, r := range releases {
		if slices.Compare([]int{r.major, r.minor}, []int{major, minor}) <= 0 {
			found = r
		}
	}
	if transport == "tcp" {
		found.traits |= found.overTCP
	}
	return found.traits | transports[transport]
}

// IsTransport tells whether Salt has a transport of that name.
func IsTransport(name string) bool {
	_, found := transports[name]
	return found
}

var versionPattern = regexp.MustCompile(`^v?([0-9]{1,4})(?:\.([0-9]{1,4}))?(?:[A-Za-z.+-][0-9A-Za-z.+-]*)?$`)

// Parse gives the 3006 and the 9 of 3006.9, or zeros. A candidate or a local build counts as its release.
func Parse(version string) (major, minor int) {
	if match := versionPattern.FindStringSubmatch(version); match != nil {
		major, _ = strconv.Atoi(match[1])
		minor, _ = strconv.Atoi(match[2])
	}
	return major, minor
}
