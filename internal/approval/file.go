// Package approval is the saved plan: a list of the changes that someone has read and accepted.
// It holds no write to replay. Every pass plans afresh, and goes ahead only within what the file showed.
package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan"
)

const (
	fileKind = "SavedPlan"
	// format must rise whenever an older release, reading a new file, would approve more than it showed.
	format = 1
)

// File is a saved plan. Users keep these, so a release must read every earlier format.
type File struct {
	Kind    string    `json:"kind"`
	Format  int       `json:"format"`
	At      time.Time `json:"at"`
	Cluster Cluster   `json:"cluster"`
	Source  Source    `json:"source"`
	Changes []Change  `json:"changes"`
	// Launches holds, by group, the template that its nodes are replaced with, where another tool keeps that.
	Launches map[string]string `json:"launches,omitempty"`
}

// Cluster is the one that was planned for.
type Cluster struct {
	Name string `json:"name"`
	UID  string `json:"uid"`
}

// Source is what was planned from. Only Digest is compared, so a merge that changes no manifest keeps the plan.
type Source struct {
	Revision report.Revision `json:"revision"`
	Digest   string          `json:"digest"`
}

// Change is a report.Change less its outcome, which passes with time and may quote what a machine printed.
type Change struct {
	ID     string         `json:"id"`
	Action report.Action  `json:"action"`
	Object report.Object  `json:"object"`
	Why    string         `json:"why"`
	Fields []report.Field `json:"fields,omitempty"`
	// Nodes is the number of machines that it terminates.
	Nodes int `json:"nodes,omitempty"`
}

func changeOf(c *report.Change) Change {
	return Change{ID: c.ID, Action: c.Action, Object: c.Object, Why: c.Why, Fields: c.Fields, Nodes: c.Impact.Nodes}
}

func (c Change) stage() report.Stage {
	stage, _, _ := strings.Cut(c.ID, "/")
	return report.Stage(stage)
}

func (c Change) topic() report.Topic { return report.TopicOf(c.ID) }

func (c Change) is(topics ...report.Topic) bool { return slices.Contains(topics, c.topic()) }

func (c Change) onMachine() bool { return c.Object.Kind == "node" || c.Object.Kind == "instance" }

// retires includes a replacement that can only be refused, and so terminates nothing.
func (c Change) retires() bool { return c.Nodes > 0 || (c.onMachine() && c.Action == report.Replace) }

// Save returns the file for a plan that was made for the cluster with that UID, from a source with that digest.
func Save(p *plan.Plan, uid, digest string) File {
	r := &p.Report
	f := File{
		Kind: fileKind, Format: format, At: r.At, Cluster: Cluster{r.Cluster, uid}, Source: Source{r.Revision, digest},
		Changes: needed(p), Launches: map[string]string{},
	}
	for _, c := range f.Changes {
		if launches := p.Launches[c.Object.Group]; launches != "" && c.is(report.TopicStale, report.TopicHandover) {
			f.Launches[c.Object.Group] = launches
		}
	}
	return f
}

// needed returns the changes that nodetide means to make.
func needed(p *plan.Plan) []Change {
	changes := []Change{}
	for i := range p.Report.Changes {
		if c := &p.Report.Changes[i]; c.Outcome.State != report.Unsupported {
			changes = append(changes, changeOf(c))
		}
	}
	return changes
}

// Parse reads a saved plan.
func Parse(data []byte) (File, error) {
	// The rest of a newer format may not decode at all.
	var head struct {
		Kind   string `json:"kind"`
		Format int    `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil || head.Kind != fileKind || head.Format < 1 {
		return File{}, errors.New("it is not a saved plan; write one with `nodetide plan --out FILE`")
	}
	if head.Format > format {
		return File{}, fmt.Errorf("it has format %d, from a newer release, and this one reads up to format %d; upgrade nodetide, or plan again", head.Format, format)
	}
	var f File
	if err := json.Unmarshal(data, &f); err != nil {
		return File{}, fmt.Errorf("it is damaged: %w; plan again", err)
	}
	return f, nil
}

// Matches returns an error unless the file was made for that cluster and from that source.
func (f *File) Matches(uid, digest string) error {
	if f.Cluster.UID != uid {
		return fmt.Errorf("it is for cluster %q with UID %q, but this cluster's is %q; check --context", f.Cluster.Name, f.Cluster.UID, uid)
	}
	if was := f.Source.Revision; f.Source.Digest != digest {
		return fmt.Errorf("the source differs from the one that was planned (%s at %s); apply that revision, or plan again", was.Origin, was.Short())
	}
	return nil
}
