package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
)

func readPrices(ctx context.Context, region string, offers []world.Offer) world.Prices {
	dir := os.Getenv("NODETIDE_CACHE_DIR")
	if shared, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(shared, "nodetide")
	}
	return aws.ReadPrices(ctx, region, dir, offers)
}
