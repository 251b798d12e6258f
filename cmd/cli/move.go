package cli

import (
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
)

// untilFailback is the value of a --hold with no TIME.
const untilFailback = "until-failback"

const longestWait, longestSpan = 10 * time.Minute, 366 * 24 * time.Hour

// moveFlags are those that only a move has.
type moveFlags struct {
	wait time.Duration
	hold string
}

func (f *moveFlags) addWait(command *cobra.Command) {
	command.Flags().DurationVar(&f.wait, "wait", link.DefaultWait,
		"the longest `TIME` to wait for running jobs, whose returns a move would lose")
}

// addHold lets TIME follow as an argument of its own, which the flag library does not take for an optional value.
func (f *moveFlags) addHold(command *cobra.Command, ownArgs int) {
	command.Flags().StringVar(&f.hold, "hold", "",
		"keep the minion on the new master until a failback, or for `TIME`; a restart of the minion ends that")
	command.Flags().Lookup("hold").NoOptDefVal = untilFailback
	others := command.Args
	command.Args = func(cmd *cobra.Command, args []string) error {
		if f.hold == untilFailback && len(args) == ownArgs+1 {
			at := 0
			if _, err := time.ParseDuration(args[0]); err != nil {
				at = ownArgs
			}
			f.hold = args[at]
			copy(args[at:], args[at+1:]) // The command gets this slice too, and reads only its start.
			args = args[:ownArgs]
		}
		return others(cmd, args)
	}
}

// fill leaves the default wait out, so that an older saltlink on the minion understands the request.
func (f *moveFlags) fill(cmd *cobra.Command, request *link.Request) error {
	if f.wait < 0 || f.wait > longestWait {
		return usagef("--wait must be from 0s to 10m, not %v", f.wait)
	}
	if cmd.Flags().Changed("wait") && f.wait != link.DefaultWait {
		request.Wait = link.Millis(max(f.wait.Round(time.Millisecond), time.Millisecond))
	}
	if request.Hold = cmd.Flags().Changed("hold"); !request.Hold || f.hold == untilFailback {
		return nil
	}
	span, err := parseSpan("--hold", f.hold)
	request.HoldFor = link.Millis(span)
	return err
}

func parseSpan(what, text string) (time.Duration, error) {
	span, err := time.ParseDuration(text)
	if err != nil || span < time.Second || span > longestSpan {
		return 0, usagef("%s takes a time from 1s to a year, such as 30m or 2h, not %q", what, text)
	}
	return span.Round(time.Millisecond), nil
}
