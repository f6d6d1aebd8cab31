// Package static is the provider of machines that nodetide can reach, but neither create nor destroy.
package static

import (
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
)

// Planner refuses every write. Its machines can still be drained, since that ends with the node coming back.
type Planner struct{}

var (
	noSize = group.Write{Cannot: "a static group has no size; add and remove its machines yourself"}
	noEnd  = group.Write{Cannot: "nodetide destroys no static machine, nor any outside a cloud group; `nodetide retire` drains it for you to replace"}
)

func (Planner) Capabilities() group.Capabilities                               { return group.Capabilities{} }
func (Planner) Resize(*world.Group, world.Size, string) group.Write            { return noSize }
func (Planner) Declare(*world.Group, world.Size, string) group.Write           { return noSize }
func (Planner) Add(*world.Group, group.Addition) group.Write                   { return noSize }
func (Planner) Remove(*world.Group, string, bool) group.Write                  { return noEnd }
func (Planner) Suspend(*world.Group, world.Process, bool) group.Write          { return noSize }
func (Planner) Schedule(*world.Group, world.ScheduledResize, bool) group.Write { return noSize }
func (Planner) Mark(*world.Group, string, string) group.Write                  { return noSize }
