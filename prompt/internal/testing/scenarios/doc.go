// Package scenarios holds only tests. They replay, in every format, the mistakes
// that agent hosts are known to make, and judge the bytes of each request.
package scenarios
