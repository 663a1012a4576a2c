# Needs Go, a JDK 17 or later, and Maven.
# Without noreset, Maven writes a colour code before the first reply.
MVN := MAVEN_OPTS="$$MAVEN_OPTS -Djansi.noreset=true" mvn --batch-mode --quiet
ADDRESS ?= 127.0.0.1:50051

.PHONY: test run

test: ## Run the example against a real server and the mock provider
	go -C ../.. build -o bin/ ./cmd/frame-server
	go -C ../.. build -o bin/mockprovider ./testing/mockprovider/cmd
	$(MVN) test

run: ## Show the model at ANTHROPIC_BASE_URL each line of JSON on standard input, through the server at ADDRESS
	@$(MVN) compile exec:java -Dexec.mainClass=Agent -Dexec.args=$(ADDRESS)
