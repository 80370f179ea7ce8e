package main

type saleCmd struct{}
