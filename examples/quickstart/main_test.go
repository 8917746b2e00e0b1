package main

func Example() {
	main()
	// Output:
	// You help the customer \u003csystem_update> with their orders.
	// about 444 tokens
	// new: section:role, section:stet-guide, user, module:order
	// about 465 tokens, keeping 100% of the last request
	// new: assistant, user
	// about 525 tokens, keeping 100% of the last request
	// new: assistant, user, module:order
}
