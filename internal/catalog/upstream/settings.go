package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
)

// Settings are the go tool's variables that say where modules come from.
type Settings struct{ GOPROXY, GONOPROXY, GOPRIVATE string }

// LoadSettings reads the environment. If that names no proxy, it takes what the go tool reports.
func LoadSettings(ctx context.Context) (Settings, error) {
	settings := Settings{GOPROXY: os.Getenv("GOPROXY"), GONOPROXY: os.Getenv("GONOPROXY"), GOPRIVATE: os.Getenv("GOPRIVATE")}
	if settings.GOPROXY != "" {
		return settings, nil
	}
	goEnv := exec.CommandContext(ctx, "go", "env", "-json", "GOPROXY", "GONOPROXY", "GOPRIVATE")
	// A go.mod in the working directory must not set off the download of another toolchain.
	goEnv.Env = append(os.Environ(), "GOTOOLCHAIN=local")
	output, err := goEnv.Output()
	if err = cmp.Or(err, json.Unmarshal(output, &settings)); err != nil {
		return Settings{}, fmt.Errorf("GOPROXY is not set, and the go tool gave no default (%w).\n"+
			"Set it to your Go module proxy; https://go.dev/ref/mod#environment-variables names the public one", err)
	}
	return settings, nil
}
