package awssim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	pricingtypes "github.com/aws/aws-sdk-go-v2/service/pricing/types"
)

// pricingRegions are the only ones that serve the price list.
var pricingRegions = []string{"us-east-1", "eu-central-1", "ap-south-1"}

// hourlyPrices are for Linux on demand. Any other type has no price.
var hourlyPrices = map[string]float64{
	"t3.small": 0.0208, "t3.medium": 0.0416, "m5.large": 0.096, "m5.xlarge": 0.192, "m5a.large": 0.086, "m6i.large": 0.096,
	"m7i.large": 0.1008, "m7i.xlarge": 0.2016, "c7i.large": 0.08925,
}

// spotShares holds each zone's spot price as a share of that on demand. Their mean is 0.4.
var spotShares = []float64{0.3, 0.4, 0.5}

// variants are the products that AWS lists for one type besides the plain one, each by the attribute that sets it apart.
var variants = []struct {
	attribute, value string
	factor           float64
}{
	{"operatingSystem", "Linux", 1}, {"operatingSystem", "Windows", 2}, {"tenancy", "Dedicated", 1.1}, {"preInstalledSw", "SQL Web", 1.7},
	{"capacitystatus", "UnusedCapacityReservation", 1}, {"capacitystatus", "AllocatedCapacityReservation", 0}, {"marketoption", "CapacityBlock", 0},
}

const productFormat = `{"product":{"productFamily":"Compute Instance","attributes":{%[2]s},"sku":%[1]q},"serviceCode":"AmazonEC2","terms":{` +
	`"OnDemand":{"%[1]s.JRTCKXETXF":{"sku":%[1]q,"priceDimensions":{"%[1]s.JRTCKXETXF.6YS6EN2CT7":{"unit":"Hrs","pricePerUnit":{"USD":"%.10[3]f"}}}}},` +
	`"Reserved":{"%[1]s.4NA7Y494T4":{"sku":%[1]q,"priceDimensions":{"%[1]s.4NA7Y494T4.6YS6EN2CT7":{"unit":"Hrs","pricePerUnit":{"USD":"%.10[4]f"}}}}}}}`

func (p Pricing) GetProducts(ctx context.Context, in *pricing.GetProductsInput, _ ...func(*pricing.Options)) (*pricing.GetProductsOutput, error) {
	return read(ctx, p.front, in, func(_ *state, out *pricing.GetProductsOutput) (err error) {
		if aws.ToString(in.ServiceCode) != "AmazonEC2" || slices.ContainsFunc(in.Filters, func(f pricingtypes.Filter) bool { return f.Type != pricingtypes.FilterTypeTermMatch }) {
			return notSimulated("prices but those of AmazonEC2 by TERM_MATCH")
		}
		var products []string
		for _, instanceType := range slices.Sorted(maps.Keys(hourlyPrices)) {
			for i, variant := range variants {
				attributes := map[string]string{
					"regionCode": p.sim.config.Region, "instanceType": instanceType, "operatingSystem": "Linux",
					"tenancy": "Shared", "preInstalledSw": "NA", "capacitystatus": "Used", "marketoption": "OnDemand",
				}
				attributes[variant.attribute] = variant.value
				if !slices.ContainsFunc(in.Filters, func(f pricingtypes.Filter) bool { return attributes[aws.ToString(f.Field)] != aws.ToString(f.Value) }) {
					products = append(products, productJSON(fmt.Sprint(instanceType, "-", i), attributes, hourlyPrices[instanceType]*variant.factor))
				}
			}
		}
		out.FormatVersion = new("aws_v1")
		out.PriceList, out.NextToken, err = page(p.front, products, strings.Clone, in.NextToken, in.MaxResults, pageLimits{1, 100, 100})
		return err
	})
}

func productJSON(sku string, attributes map[string]string, hourly float64) string {
	const reservedShare = 0.6
	var members []string
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		members = append(members, fmt.Sprintf("%q:%q", name, attributes[name]))
	}
	return fmt.Sprintf(productFormat, sku, strings.Join(members, ","), hourly, hourly*reservedShare)
}

// DescribeSpotPriceHistory has prices that last changed an hour ago, from twice as much.
func (e EC2) DescribeSpotPriceHistory(ctx context.Context, in *ec2.DescribeSpotPriceHistoryInput, _ ...func(*ec2.Options)) (*ec2.DescribeSpotPriceHistoryOutput, error) {
	return read(ctx, e.front, in, func(_ *state, out *ec2.DescribeSpotPriceHistoryOutput) (err error) {
		if err := simulatesOnly(in, "InstanceTypes", "ProductDescriptions", "StartTime", "MaxResults", "NextToken"); err != nil {
			return err
		}
		if len(in.InstanceTypes) == 0 || !slices.Equal(in.ProductDescriptions, []string{"Linux/UNIX"}) {
			return notSimulated("spot prices but those of given types for Linux/UNIX")
		}
		changed := e.sim.config.Now().Add(-time.Hour)
		var history []ec2types.SpotPrice
		for _, instanceType := range in.InstanceTypes {
			for i, zone := range e.sim.Zones() {
				add := func(at time.Time, hourly float64) {
					history = append(history, ec2types.SpotPrice{
						AvailabilityZone: &zone, InstanceType: instanceType, ProductDescription: "Linux/UNIX", SpotPrice: new(fmt.Sprintf("%.6f", hourly)), Timestamp: timestamp(at),
					})
				}
				if hourly := hourlyPrices[string(instanceType)] * spotShares[i]; hourly > 0 {
					add(changed, hourly)
					if aws.ToTime(in.StartTime).Before(changed) {
						add(changed.Add(-time.Hour), 2*hourly)
					}
				}
			}
		}
		key := func(p ec2types.SpotPrice) string { return *p.AvailabilityZone + string(p.InstanceType) + *p.SpotPrice }
		out.SpotPriceHistory, out.NextToken, err = page(e.front, history, key, in.NextToken, in.MaxResults, pageLimits{1, 1000, 1000})
		return err
	})
}
