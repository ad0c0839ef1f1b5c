package awsapi

import "net/http"

// EnvWithMetadata is Env for the VPC Resource Controller, which cannot start without a metadata service.
// No other program may have it. The two settings belong together: the second alone would send the SDK to
// the real service's address.
func (s *Server) EnvWithMetadata() []string {
	return append(s.Env(), "AWS_EC2_METADATA_SERVICE_ENDPOINT="+s.http.URL, "AWS_EC2_METADATA_DISABLED=false")
}

func (s *Server) routeMetadata(mux *http.ServeMux) {
	mux.HandleFunc("PUT /latest/api/token", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "21600")
		_, _ = w.Write([]byte("stand-in"))
	})
	mux.HandleFunc("GET /latest/dynamic/instance-identity/document", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(toJSON(object{"region": Region, "availabilityZone": Zone, "accountId": "111122223333"})))
	})
}
