# Needs Go, a JDK 17 or later, and Maven.
# Without noreset, Maven writes a colour code before the first frame.
MVN := MAVEN_OPTS="$$MAVEN_OPTS -Djansi.noreset=true" mvn --batch-mode --quiet
ADDRESS ?= 127.0.0.1:50051

.PHONY: test run

test: ## Run the example against a real server, with a model that fails
	go -C ../.. build -o bin/ ./cmd/frame-server
	$(MVN) test

run: ## Print the frame for each line of JSON on standard input, from the server at ADDRESS
	@$(MVN) compile exec:java -Dexec.mainClass=Agent -Dexec.args=$(ADDRESS)
