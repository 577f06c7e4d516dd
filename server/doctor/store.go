package doctor

import (
	"errors"
	"fmt"
	"slices"

	"belay/internal/plain"
	"belay/memory"
	"belay/server/agent"
)

// ExamineStore checks the database and the content that its records need. It reports
// whether there is damage that [memory.Store.Salvage] has yet to deal with.
func ExamineStore(p *agent.Project, report func(Finding)) (damaged bool) {
	d := doctor{p, report}
	sessions, err := p.Store.Check()
	if !d.check("store", fmt.Sprintf("%s in %s", plain.Count(sessions, "session"), p.Dirs.Data), err) {
		return errors.Is(err, memory.ErrDamaged)
	}
	losses, err := p.Store.CheckContent()
	if losses == nil {
		d.check("undo", "all the content that checkpoints need is sound", err)
		return errors.Is(err, memory.ErrDamaged)
	}

	const most = 10
	damaged = slices.ContainsFunc(losses, func(l memory.Loss) bool { return !l.Known })
	finding, cause := Finding{Grade: Warning, Part: "undo"}, "content is lost, unless a backup has it: "
	if damaged {
		finding.Grade, cause = Failed, "content is missing or damaged: "
	}
	for _, loss := range losses[:min(len(losses), most)] {
		finding.Text = cause + loss.String()
		report(finding)
	}
	if len(losses) > most {
		finding.Text = "the same goes for " + plain.Count(len(losses)-most, "more record")
		report(finding)
	}
	return damaged
}
