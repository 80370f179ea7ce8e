package main

type scriptCmd struct{}
