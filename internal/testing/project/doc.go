// Package project has no code. Its tests hold the project to its layout, its
// released API and its README.
package project
