package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	pricingtypes "github.com/aws/aws-sdk-go-v2/service/pricing/types"

	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	// pricesTimeout bounds all of one lookup, since a plan is worth having without money in it.
	pricesTimeout = 15 * time.Second
	pricesAtOnce  = 4
)

// PriceList looks up what machines cost in one region.
type PriceList struct {
	Pricing pricing.GetProductsAPIClient
	EC2     ec2.DescribeSpotPriceHistoryAPIClient
	Region  string
	Now     func() time.Time
	// CacheDir is empty for no cache. Endpoint keeps the prices of a stand-in for AWS apart from the real ones.
	CacheDir, Endpoint string
}

// ReadPrices looks up prices with the SDK's usual settings. It never fails: a price that cannot be had says why.
func ReadPrices(ctx context.Context, region, cacheDir string, offers []world.Offer) world.Prices {
	settings, err := loadSettings(ctx, region)
	if err != nil {
		return noPrices(offers, err.Error())
	}
	products := pricing.NewFromConfig(settings, func(o *pricing.Options) { o.Region = pricingRegion(settings.Region) })
	machines := ec2.NewFromConfig(settings)
	return PriceList{
		Pricing: products, EC2: machines, Region: settings.Region, Now: time.Now,
		CacheDir: cacheDir, Endpoint: sdk.ToString(products.Options().BaseEndpoint) + sdk.ToString(machines.Options().BaseEndpoint),
	}.Read(ctx, offers)
}

// pricingRegion returns the nearest of the three regions that serve the price list, each for all the others.
func pricingRegion(region string) string {
	switch area, _, _ := strings.Cut(region, "-"); area {
	case "eu":
		return "eu-central-1"
	case "ap":
		return "ap-south-1"
	}
	return "us-east-1"
}

func noPrices(offers []world.Offer, problem string) world.Prices {
	prices := world.Prices{}
	for _, offer := range offers {
		prices[offer] = world.Price{Problem: problem}
	}
	return prices
}

// Read returns an entry for every offer.
func (l PriceList) Read(ctx context.Context, offers []world.Offer) world.Prices {
	// These partitions bill in other currencies, or have credentials that the price list does not take.
	if slices.ContainsFunc([]string{"cn-", "us-gov-", "eusc-", "-iso"}, func(mark string) bool { return strings.Contains(l.Region, mark) }) {
		return noPrices(offers, "nodetide has no prices for region "+l.Region)
	}
	ctx, cancel := context.WithTimeout(ctx, pricesTimeout)
	defer cancel()
	cache, found := l.loadCache(), make([]world.Price, len(offers))
	var missed []int
	var reads sync.WaitGroup
	slots := make(chan struct{}, pricesAtOnce)
	for i, offer := range offers {
		found[i].Hourly = cache.lookUp(offer, l.Now())
		if found[i].Hourly == 0 {
			missed = append(missed, i)
			reads.Go(func() {
				slots <- struct{}{}
				defer func() { <-slots }()
				found[i] = l.fetch(ctx, offer)
			})
		}
	}
	reads.Wait()
	prices := world.Prices{}
	for i, offer := range offers {
		prices[offer] = found[i]
	}
	missed = slices.DeleteFunc(missed, func(i int) bool { return found[i].Problem != "" })
	for _, i := range missed {
		cache.Prices[cacheKey(offers[i])] = cachedPrice{found[i].Hourly, l.Now().UTC()}
	}
	if len(missed) > 0 {
		_ = l.saveCache(cache) // Without a cache, the next plan asks again.
	}
	return prices
}

func (l PriceList) fetch(ctx context.Context, offer world.Offer) world.Price {
	read, kind := l.onDemand, "on-demand"
	if offer.Spot {
		read, kind = l.spot, "spot"
	}
	hourly, err := read(ctx, offer.Type)
	switch {
	case err != nil:
		return world.Price{Problem: err.Error()}
	case hourly == 0:
		return world.Price{Problem: fmt.Sprintf("AWS lists no %s price for %s in %s", kind, offer.Type, l.Region)}
	}
	return world.Price{Hourly: hourly}
}

// product is the part of a price list's entry that holds its on-demand rates.
type product struct {
	Terms struct {
		OnDemand map[string]struct {
			PriceDimensions map[string]struct {
				Unit         string
				PricePerUnit struct{ USD string }
			}
		}
	}
}

func (p *product) hourlyRates() (rates []float64) {
	for _, term := range p.Terms.OnDemand {
		for _, dimension := range term.PriceDimensions {
			if rate := dollarsIn(dimension.PricePerUnit.USD); rate > 0 && dimension.Unit == "Hrs" {
				rates = append(rates, rate)
			}
		}
	}
	return rates
}

// dollarsIn returns 0 for anything but a price.
func dollarsIn(text string) float64 {
	const absurd = 1e6
	if amount, err := strconv.ParseFloat(text, 64); err == nil && amount > 0 && amount < absurd {
		return amount
	}
	return 0
}

func (l PriceList) onDemand(ctx context.Context, instanceType string) (float64, error) {
	var filters []pricingtypes.Filter
	for _, term := range [][2]string{
		{"regionCode", l.Region}, {"instanceType", instanceType}, {"operatingSystem", "Linux"}, {"preInstalledSw", "NA"},
		{"tenancy", "Shared"}, {"capacitystatus", "Used"}, {"marketoption", "OnDemand"},
	} {
		filters = append(filters, pricingtypes.Filter{Type: pricingtypes.FilterTypeTermMatch, Field: &term[0], Value: &term[1]})
	}
	var rates []float64
	err := eachPage("pricing:GetProducts", func(token *string) (*string, error) {
		out, err := l.Pricing.GetProducts(ctx, &pricing.GetProductsInput{ServiceCode: new("AmazonEC2"), Filters: filters, NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, text := range out.PriceList {
			var p product
			if err := json.Unmarshal([]byte(text), &p); err != nil {
				return nil, err
			}
			rates = append(rates, p.hourlyRates()...)
		}
		return out.NextToken, nil
	})
	switch {
	case err != nil || len(rates) == 0:
		return 0, err
	case slices.Min(rates) != slices.Max(rates):
		return 0, fmt.Errorf("AWS lists several on-demand prices for %s in %s", instanceType, l.Region)
	}
	return rates[0], nil
}

// spot returns the mean over the region's zones. A history that starts now still holds the price in force in each.
func (l PriceList) spot(ctx context.Context, instanceType string) (mean float64, err error) {
	latest, now := map[string]ec2types.SpotPrice{}, l.Now()
	err = eachPage("ec2:DescribeSpotPriceHistory", func(token *string) (*string, error) {
		out, err := l.EC2.DescribeSpotPriceHistory(ctx, &ec2.DescribeSpotPriceHistoryInput{
			InstanceTypes: []ec2types.InstanceType{ec2types.InstanceType(instanceType)}, ProductDescriptions: []string{"Linux/UNIX"}, StartTime: &now, NextToken: token,
		})
		if err != nil {
			return nil, err
		}
		for _, price := range out.SpotPriceHistory {
			zone := sdk.ToString(price.AvailabilityZone)
			if dollarsIn(sdk.ToString(price.SpotPrice)) > 0 && !sdk.ToTime(price.Timestamp).Before(sdk.ToTime(latest[zone].Timestamp)) {
				latest[zone] = price
			}
		}
		return out.NextToken, nil
	})
	for _, zone := range sortedKeys(latest) {
		mean += dollarsIn(*latest[zone].SpotPrice) / float64(len(latest))
	}
	return mean, err
}
