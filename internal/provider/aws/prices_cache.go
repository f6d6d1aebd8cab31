package aws

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	priceCacheVersion = 1
	onDemandPriceAge  = 7 * 24 * time.Hour
	spotPriceAge      = 6 * time.Hour
)

// priceCache is one region's file. One that is damaged, or of another version or endpoint, counts as empty.
// One of a newer version is never written over.
type priceCache struct {
	Version  int                    `json:"version"`
	Endpoint string                 `json:"endpoint,omitempty"`
	Prices   map[string]cachedPrice `json:"prices"`
}

type cachedPrice struct {
	Hourly float64   `json:"hourly"`
	ReadAt time.Time `json:"readAt"`
}

func cacheKey(offer world.Offer) string {
	if offer.Spot {
		return "spot " + offer.Type
	}
	return offer.Type
}

// lookUp returns 0 unless it has a price that is fresh.
func (c priceCache) lookUp(offer world.Offer, now time.Time) float64 {
	price, limit := c.Prices[cacheKey(offer)], onDemandPriceAge
	if offer.Spot {
		limit = spotPriceAge
	}
	if age := now.Sub(price.ReadAt); age < 0 || age > limit {
		return 0
	}
	return max(0, price.Hourly)
}

func (l PriceList) cacheFile() string {
	return filepath.Join(l.CacheDir, "prices-"+filepath.Base(l.Region)+".json")
}

func (l PriceList) loadCache() (cache priceCache) {
	if l.CacheDir != "" {
		text, err := os.ReadFile(l.cacheFile())
		if err == nil && json.Unmarshal(text, &cache) == nil && cache.Version == priceCacheVersion && cache.Endpoint == l.Endpoint && cache.Prices != nil {
			return cache
		}
	}
	// Unmarshal reads the version even if other fields have changed their types.
	return priceCache{Version: max(cache.Version, priceCacheVersion), Endpoint: l.Endpoint, Prices: map[string]cachedPrice{}}
}

// saveCache renames the file into place, since plans may run side by side.
func (l PriceList) saveCache(cache priceCache) error {
	if l.CacheDir == "" || cache.Version > priceCacheVersion {
		return nil
	}
	if err := os.MkdirAll(l.CacheDir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(l.CacheDir, ".prices-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(json.NewEncoder(draft).Encode(cache), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), l.cacheFile())
}
