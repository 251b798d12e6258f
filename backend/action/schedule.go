package action

import (
	"context"
	"errors"
	"fmt"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/release"
)

// pauseTime is how long Salt's alive and failback jobs stay paused if this program is killed. One that looks during a
// switch would drop the new link.
//
// The whole schedule is never paused: Salt would skip the jobs that fall due, save the pause in _schedule.conf,
// and might bring it back at any later switch.
const pauseTime = 15 * time.Second

// scheduleRest lies between two requests for the schedule. The daemon sends each answer to every subscriber of its
// bus, its own jobs included.
const scheduleRest = 200 * time.Millisecond

// busOf is nil for a daemon that offers none.
func busOf(daemon Daemon) *bus.Client {
	if holder, has := daemon.(interface{ Bus() *bus.Client }); has {
		return holder.Bus()
	}
	return nil
}

// pauseLinkJobs returns false while it is worth trying again. A move goes ahead without the pause.
func (j *journey) pauseLinkJobs(ctx context.Context, span time.Duration) bool {
	if j.bus == nil {
		return true
	}
	j.paused = true
	return !errors.Is(j.bus.PauseLinkJobs(ctx, span), bus.ErrNotScheduled)
}

// copySchedule keeps the schedule as it is before the first event.
func (j *journey) copySchedule(ctx context.Context) {
	if j.bus != nil && !j.moved {
		j.schedule, j.uncopied = j.bus.CopySchedule(ctx)
	}
}

// putScheduleBack ends the pause, undoes what the switch did to the schedule, and says so.
func (j *journey) putScheduleBack(ctx context.Context) (message string) {
	if !j.paused {
		return ""
	}
	// Where Salt has no alive job to replace, the switch has not written _schedule.conf either.
	restored, added, err := j.bus.PutBack(ctx, j.schedule, !j.SaltHas(release.RunsNoAliveJob))
	if err = errors.Join(j.uncopied, err); err != nil && j.moved {
		return fmt.Sprintf(" The switch may have dropped scheduled jobs, and they were not put back: %v.", err)
	}
	if len(restored) > 0 {
		message = " Put back in the schedule: " + link.Join(restored) + "."
	}
	if len(added) > 0 {
		message += " New in the schedule, where a switch can bring a deleted job back: " + link.Join(added) + "."
	}
	return message
}
