// Package awsop names the writes that only AWS has: its templates, managed node groups, balancers, security groups and DNS names.
package awsop
