package awsapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
)

// DescribeCluster is the one action that the operator calls.
const DescribeCluster = "eks:DescribeCluster"

func (s *Server) routeEKS(mux *http.ServeMux) {
	route := func(pattern, action string, handler func(*http.Request) (object, *failure)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.serve(w, call{r, "eks:" + action}, func() (string, *failure) {
				if name := cmp.Or(r.PathValue("cluster"), ClusterName); name != ClusterName {
					return "", notFound("No cluster found for name: " + name)
				}
				answer, failed := handler(r)
				return toJSON(answer), failed
			})
		})
	}
	route("GET /clusters/{cluster}", "DescribeCluster", s.describeCluster)
	route("GET /clusters/{cluster}/node-groups", "ListNodegroups", s.listManaged)
	route("GET /clusters/{cluster}/node-groups/{name}", "DescribeNodegroup", s.describeManaged)
	route("GET /clusters/{cluster}/pod-identity-associations", "ListPodIdentityAssociations", s.listPodIdentities)
	route("POST /tags/{arn}", "TagResource", s.tagManaged)
}

// SetPlatform upgrades the cluster, or rolls it back. Without a platform version, DescribeCluster leaves both out.
func (s *Server) SetPlatform(kubernetesVersion, platformVersion string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kubernetesVersion, s.platformVersion = kubernetesVersion, platformVersion
}

func (s *Server) describeCluster(*http.Request) (object, *failure) {
	cluster := object{
		"name": ClusterName, "status": "ACTIVE", "roleArn": RoleARN(ClusterRole),
		"kubernetesNetworkConfig": object{"ipFamily": "ipv4", "serviceIpv4Cidr": "10.0.0.0/24"},
	}
	if s.platformVersion != "" {
		cluster["version"], cluster["platformVersion"] = s.kubernetesVersion, s.platformVersion
	}
	return object{"cluster": cluster}, nil
}

func notFound(message string) *failure {
	return &failure{http.StatusNotFound, "ResourceNotFoundException", message}
}

func (s *Server) listManaged(r *http.Request) (object, *failure) {
	groups, next := page(s.account.Managed, r.URL.Query().Get("nextToken"))
	answer := object{"nodegroups": []string{}, "nextToken": nil}
	for _, group := range groups {
		answer["nodegroups"] = []string{group.Name}
	}
	if next != "" {
		answer["nextToken"] = next
	}
	return answer, nil
}

func (s *Server) describeManaged(r *http.Request) (object, *failure) {
	i := slices.IndexFunc(s.account.Managed, func(g ManagedGroup) bool { return g.Name == r.PathValue("name") })
	if i < 0 {
		return nil, notFound("No node group found for name: " + r.PathValue("name"))
	}
	g := s.account.Managed[i]
	described := object{
		"nodegroupName": g.Name, "nodegroupArn": NodegroupARN(g.Name), "nodeRole": RoleARN(g.Role), "tags": g.Tags,
		"amiType": cmp.Or(g.AMIType, "AL2023_x86_64_STANDARD"), "instanceTypes": g.InstanceTypes,
		"scalingConfig": object{"minSize": 0, "desiredSize": 0, "maxSize": 10},
		"resources":     object{"autoScalingGroups": []object{{"name": g.Group}}},
	}
	if g.Template != "" {
		described["launchTemplate"] = object{"id": "lt-" + g.Template, "name": g.Template, "version": "1"}
	}
	return object{"nodegroup": described}, nil
}

func (s *Server) listPodIdentities(r *http.Request) (object, *failure) {
	namespace, name := r.URL.Query().Get("namespace"), r.URL.Query().Get("serviceAccount")
	associations := []object{}
	if slices.Contains(s.account.PodIdentities, namespace+"/"+name) {
		associations = append(associations, object{"clusterName": ClusterName, "namespace": namespace, "serviceAccount": name})
	}
	return object{"associations": associations}, nil
}

func (s *Server) tagManaged(r *http.Request) (object, *failure) {
	var request struct{ Tags Tags }
	i := slices.IndexFunc(s.account.Managed, func(g ManagedGroup) bool { return NodegroupARN(g.Name) == r.PathValue("arn") })
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || i < 0 {
		return nil, invalid("BadRequestException", "Invalid tags or resource")
	}
	s.account.Managed[i].Tags = merged(s.account.Managed[i].Tags, request.Tags)
	return object{}, nil
}
