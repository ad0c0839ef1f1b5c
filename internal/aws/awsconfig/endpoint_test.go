package awsconfig

import (
	"errors"
	"testing"
)

func TestANamesakeInAnotherAccountIsToldByItsEndpoint(t *testing.T) {
	const endpoint = "https://AB12.gr7.us-west-2.eks.amazonaws.com"
	for host, other := range map[string]bool{
		endpoint: false,
		"https://ab12.gr7.us-west-2.eks.amazonaws.com:443": false,
		"https://CD34.gr7.us-west-2.eks.amazonaws.com":     true,
		"https://cd34.us-west-2.api.aws":                   true,
		"https://gateway.example.com/cd34":                 false,
		"":                                                 false,
	} {
		if err := CheckEndpoint(host, endpoint); errors.Is(err, ErrOtherCluster) != other {
			t.Errorf("%q: got %v", host, err)
		}
	}
}
