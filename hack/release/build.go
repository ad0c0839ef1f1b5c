package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const plugin = "kubectl-trunkcompat"

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "/" + p.arch }

// builder compiles the product's programs and packs them.
type builder struct {
	ldflags, platforms string
	quick              bool
}

// choose returns those of the supported platforms that the user asked for.
func (b builder) choose(supported []platform) ([]platform, error) {
	var chosen []platform
	for word := range strings.FieldsSeq(strings.ReplaceAll(b.platforms, ",", " ")) {
		at := slices.IndexFunc(supported, func(p platform) bool { return p.String() == word })
		if at < 0 {
			return nil, fmt.Errorf("PLATFORMS has %q, which is not one of %v", word, supported)
		}
		if !slices.Contains(chosen, supported[at]) {
			chosen = append(chosen, supported[at])
		}
	}
	if chosen == nil {
		return supported, nil
	}
	return chosen, nil
}

// compile builds cmd/PROGRAM. Unless it is quick, the result is static and the same on every machine.
func (b builder) compile(program string, target platform) (file, error) {
	// A quick build stays, so that the next one need not link it again.
	dir := filepath.Join("build", "quick", target.os+"_"+target.arch)
	var err error
	if !b.quick {
		if dir, err = os.MkdirTemp("", "trunkcompat-release-"); err != nil {
			return file{}, err
		}
		defer func() { _ = os.RemoveAll(dir) }()
	}

	built := file{name: program, mode: 0o755}
	path, label := filepath.Join(dir, built.name), program+" for "+target.String()
	cmd := exec.CommandContext(context.Background(), "hack/tools/go-build.sh", label, "-ldflags", "-s -w "+b.ldflags, "-o", path)
	cmd.Env = append(os.Environ(), "GOOS="+target.os, "GOARCH="+target.arch)
	if !b.quick {
		cmd.Args, cmd.Env = append(cmd.Args, "-trimpath"), append(cmd.Env, "CGO_ENABLED=0")
	}
	cmd.Args = append(cmd.Args, "./cmd/"+program)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	fmt.Println("Building", label)
	if err := cmd.Run(); err != nil {
		return file{}, fmt.Errorf("building %s: %w", label, err)
	}
	built.content, err = os.ReadFile(path)
	return built, err
}
