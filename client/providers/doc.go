// Package providers tests the client with other people's types: the providers' SDKs, langchaingo and
// decimals. It is a module of its own so that they stay out of users' builds.
package providers
