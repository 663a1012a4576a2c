// Keeps this folder out of the root module, since node_modules has Go files in it.
module github.com/kernelframe/kernelframe/sdk/typescript

go 1.26.0
