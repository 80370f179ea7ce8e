package main

type lockCmd struct{}
