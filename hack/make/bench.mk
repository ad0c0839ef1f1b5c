BENCH ?= .

# The programs are built as for the image.
.PHONY: bench
bench: test-tools $(BIN)/etcd-recent ## Measure the operator at fleet size, and the entry's cost to Karpenter (Linux; about two hours)
	TEST_GOGC= CGO_ENABLED=0 GOFLAGS=-trimpath go test ./test/scale -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 4h $(BENCH_FLAGS)
