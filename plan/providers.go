package plan

import (
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/provider/aws"
)

// providers is the one place where the planner names a cloud.
var providers provider.Cloud = aws.Cloud{}
