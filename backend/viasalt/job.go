package viasalt

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"saltlink/backend/link"
	"saltlink/probes/saltcmd"
)

const (
	maxRemark = 200
	// exitUsage is the exit code of a saltlink that does not know the command.
	exitUsage = 64
)

// job runs saltlink without a shell, and with a command line that never varies: the call goes through standard input.
func (h *Host) job(c call, ids []string) (saltcmd.Job, error) {
	if c.Op == opPing {
		return saltcmd.Job{Target: h.target.Among(ids), Function: "test.ping", Limit: pingLimit}, nil
	}
	input, err := pack(c)
	if err != nil {
		return saltcmd.Job{}, fmt.Errorf("%w: %w", saltcmd.ErrNotStarted, err)
	}
	command, err := json.Marshal([]string{h.options.Program, Command})
	return saltcmd.Job{Target: h.target.Among(ids), Function: "cmd.run_all", Limit: jobLimit, Args: []string{
		string(command), "stdin=" + input, "python_shell=False", "output_loglevel=quiet", "ignore_retcode=True",
		fmt.Sprint("timeout=", jobLimit.Seconds()),
	}}, err
}

func readReturn(returned saltcmd.Return, program string) (reply, error) {
	var complaint string
	if json.Unmarshal(returned.Value, &complaint) == nil {
		return reply{}, complaintOf(complaint, program)
	}
	var ran struct {
		Retcode        *int
		Stdout, Stderr string
	}
	switch err := json.Unmarshal(returned.Value, &ran); {
	case err != nil || ran.Retcode == nil:
		return reply{}, errors.New("the job returned something else than a command's output")
	case *ran.Retcode == exitUsage:
		return reply{}, errors.New("its saltlink is too old to be run through Salt")
	case *ran.Retcode != 0:
		return reply{}, fmt.Errorf("saltlink ended there with code %d: %s",
			*ran.Retcode, brief(ran.Stderr+" "+ran.Stdout))
	}
	return readReply(returned.ID, ran.Stdout)
}

func readReply(id, text string) (reply, error) {
	r, err := unpack[reply](text)
	r = link.Scrub(r)
	switch {
	case err != nil:
		return reply{}, fmt.Errorf("its answer cannot be read: %s", brief(err.Error()))
	case r.Problem != "":
		return reply{}, errors.New(brief(r.Problem))
	case r.ID != "" && r.ID != link.Clean(id):
		return reply{}, fmt.Errorf(
			"saltlink found the minion %s there instead: this is a proxy minion, or its id has changed", brief(r.ID))
	}
	return r, nil
}

// complaintOf quotes only the reason why a command could not be run.
// Before it Salt puts the minion's whole environment.
func complaintOf(complaint, program string) error {
	if !strings.Contains(complaint, "Unable to run command") {
		return fmt.Errorf("the job failed: %s", brief(complaint))
	}
	const marker = "reason: "
	reason := "no reason was given"
	if at := strings.LastIndex(complaint, marker); at >= 0 {
		reason = complaint[at+len(marker):]
	}
	if strings.Contains(reason, "[Errno 2]") || strings.Contains(reason, "[WinError 2]") ||
		strings.Contains(complaint, "command not found") {
		return fmt.Errorf("saltlink is not installed there: the minion finds no %s", program)
	}
	return fmt.Errorf("the minion cannot run %s: %s", program, brief(reason))
}

func brief(text string) string {
	if text = link.Clean(strings.TrimSpace(text)); len(text) > maxRemark {
		return strings.ToValidUTF8(text[:maxRemark], "") + "..."
	}
	return text
}
