package group

import (
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Plain answers the requests that the neutral ops express as they are. A provider embeds it, and answers the rest.
type Plain struct{}

func (Plain) Resize(g *world.Group, to world.Size, token string) Write {
	return Write{Op: op.Resize{Group: g.Name, From: g.Size, To: to, Token: token}}
}

func (p Plain) Declare(g *world.Group, to world.Size, _ string) Write { return p.Resize(g, to, "") }

func (Plain) Remove(g *world.Group, machine string, shrink bool) Write {
	return Write{Op: op.Terminate{Group: g.Name, Instance: machine, Shrink: shrink, Size: g.Size}}
}

func (Plain) Suspend(g *world.Group, process world.Process, suspended bool) Write {
	return Write{Op: op.SetProcess{Group: g.Name, Process: process, Suspended: suspended}}
}

func (Plain) Mark(g *world.Group, key, value string) Write {
	return Write{Op: op.MarkGroup{Group: g.Name, Key: key, Value: value}}
}
