package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
)

func readPrices(ctx context.Context, site world.Site, offers []world.Offer) world.Prices {
	if site.GKE != "" {
		prices := world.Prices{}
		for _, offer := range offers {
			prices[offer] = world.Price{Problem: "Google Cloud's machines are not priced"}
		}
		return prices
	}
	dir := os.Getenv("NODETIDE_CACHE_DIR")
	if shared, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(shared, "nodetide")
	}
	return aws.ReadPrices(ctx, site.Region, dir, offers)
}
